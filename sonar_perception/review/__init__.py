"""The review page and its local server. The node never imports this package."""
