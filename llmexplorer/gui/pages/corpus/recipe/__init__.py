"""The Recipe card, and beneath it the card that makes rules without typing."""
