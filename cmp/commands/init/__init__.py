"""`cmp init`: from a survey of a repository to the policy that ends its conflicts."""
