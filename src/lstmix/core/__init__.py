"""What every layer needs: errors, messages, array types, results, progress, atomic files and locks."""
