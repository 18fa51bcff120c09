"""What is measured. Each function runs one trial and returns one figure."""
