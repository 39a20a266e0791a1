"""What PyTorch programs expect and the course does not teach: import paths, and word of what is left out."""
