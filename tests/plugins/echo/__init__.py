"""An algorithm that is not AlphaZero, to show that the fleet needs only the protocols."""
