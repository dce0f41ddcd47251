"""The steps that drop documents. A new kind is one module here and one line in `Recipe`.

kind             what a step answers: its label, which documents go, and why
rules            keep or drop by a rule: the shortest example
quality          the rules of Gopher and FineWeb; `prose` warns where they do not fit
decontamination  drop what overlaps a test set
copies           drop exact and near copies
masked           skip the records that a format cannot mask

Every command imports these modules for its flags, so they import their machinery only to run.
"""
