"""Training: data sets, the NIR and thermal simulators, losses and one loop."""
