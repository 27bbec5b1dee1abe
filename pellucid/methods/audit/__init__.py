"""What the importance, fairness and faithfulness audits share."""
