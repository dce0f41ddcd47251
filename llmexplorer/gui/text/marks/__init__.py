"""What is drawn over the tokens. Read `canvas`, `overlays`, `window_marks`."""
