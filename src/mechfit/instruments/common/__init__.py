"""What several families of instruments share."""
