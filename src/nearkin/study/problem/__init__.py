"""What is to be predicted, from which columns and rows."""
