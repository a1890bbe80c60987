"""Make the light copies of the detector and the mesh network from the full ones."""
