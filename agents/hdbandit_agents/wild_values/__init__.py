"""Keep a wild value, such as a placeholder of 9999, from what an agent learns."""
