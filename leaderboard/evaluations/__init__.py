"""The scoring of submissions: the queue, the workers and rescoring."""
