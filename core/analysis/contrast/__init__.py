"""What changes between two conditions: elements, genes, and the links that join them."""
