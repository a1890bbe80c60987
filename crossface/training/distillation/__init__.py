"""Make the light detector from the full one."""
