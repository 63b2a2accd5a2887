"""`model=cnn`: a small convolutional network."""
