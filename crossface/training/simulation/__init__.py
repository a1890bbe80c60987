"""Turn colour faces into NIR and thermal ones, a batch at a time, on any device.

Every range is far wider than what looks right, so that networks ignore what is wrong here.
"""
