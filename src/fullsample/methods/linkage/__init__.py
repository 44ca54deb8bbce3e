"""Link respondents to a register of people."""
