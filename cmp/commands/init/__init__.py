"""`cmp init`: proposes the policy that ends a repository's conflicts."""
