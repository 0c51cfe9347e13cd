"""The networks, in PyTorch. Deployment runs exported copies of them and never imports this package."""
