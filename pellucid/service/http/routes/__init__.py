"""One blueprint a file. A route only translates HTTP."""
