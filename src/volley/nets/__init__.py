"""Ways to run and train a net, whatever it is for."""
