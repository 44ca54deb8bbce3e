"""What a method needs to write its part of the report."""


class View:
    pass


class Section:
    pass
