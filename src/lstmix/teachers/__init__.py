"""Teachers give soft labels to unlabelled text, from which the network then learns."""
