"""What several families of agents use."""
