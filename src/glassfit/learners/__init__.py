"""The learners, from arrays to arrays. None knows of tables or of scikit-learn."""
