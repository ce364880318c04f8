"""What a validator asks of predictions whose outcomes are known: arrays in, estimates out."""
