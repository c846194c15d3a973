"""Teams. Each belongs to one challenge, and a person is in at most one of a challenge's."""
