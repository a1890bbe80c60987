"""Many files at once: finding and pairing inputs, workers, records and safe writes."""
