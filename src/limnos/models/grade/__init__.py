"""The learned grader, and the pieces of the grading paper that it is made of."""
