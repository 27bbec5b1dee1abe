"""Starting the API and the worker, keeping them alive and stopping them."""
