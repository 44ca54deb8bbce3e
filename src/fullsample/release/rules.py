"""How a method says what may be released from its tables."""


class Rule:
    pass
