# cython: freethreading_compatible=True
"""Splits texts into words, and finds those in a vocabulary.

A word is a run of letters, digits and accents, without its case. A symbol such as £, ! or an emoji
is a word by itself. In scripts without spaces, every character and every pair of neighbours is one.
A number also counts as its length, "#####" for 90210, since each one is rare.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint8_t

import unicodedata

import numpy as np

cdef enum:
    UNKNOWN, BREAK, LETTER, DIGIT, SYMBOL, UNSPACED

cdef enum:
    MOST_LETTERS = 40  # a longer run is a key or an encoded file, and no word

# The first words of the Unicode names of their characters.
cdef tuple UNSPACED_SCRIPTS = (
    "CJK", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN",
)
cdef tuple LENGTHS = tuple(["#" * n for n in range(MOST_LETTERS + 1)])
cdef uint8_t[0x110000] ROLES  # by character, filled on first use; threads would write the same


cdef int look_up_role(str letter) except -1:
    category, name = unicodedata.category(letter), unicodedata.name(letter, "")
    if category == "Nd":
        return DIGIT
    if category[0] in "LMN" and not name.startswith("VARIATION SELECTOR"):
        return UNSPACED if name.startswith(UNSPACED_SCRIPTS) else LETTER
    return SYMBOL if category[0] == "S" or letter in "!?%@" else BREAK


cdef inline int role_of(Py_UCS4 letter) except -1:
    if ROLES[<size_t>letter] == UNKNOWN:
        ROLES[<size_t>letter] = look_up_role(letter)
    return ROLES[<size_t>letter]


@cython.final
cdef class Finder:
    cdef dict code_of
    cdef bint adds
    cdef int32_t[::1] codes
    cdef int64_t[::1] last_text  # by code, the last text that had it, counted from 1
    cdef int64_t n_codes, n_texts

    def __init__(self, dict code_of, bint adds):
        self.code_of, self.adds = code_of, adds
        self.codes, self.last_text = np.empty(64, np.int32), np.zeros(len(code_of) + 1, np.int64)

    cdef int note(self, str word) except -1:
        found = self.code_of.get(word)
        if found is None:
            if not self.adds:
                return 0
            found = self.code_of[word] = len(self.code_of)
        cdef int32_t code = found
        if code == self.last_text.shape[0]:
            self.last_text = np.concatenate([self.last_text, np.zeros(code, np.int64)])
        if self.last_text[code] == self.n_texts:
            return 0
        if self.n_codes == self.codes.shape[0]:
            self.codes = np.concatenate([self.codes, self.codes])
        self.last_text[code], self.codes[self.n_codes] = self.n_texts, code
        self.n_codes += 1
        return 0

    cdef double read(self, str text) except -1:
        """Note a text's words, and return how many it has."""
        cdef Py_ssize_t start, end = 0
        cdef double n_words = 0
        cdef int role
        cdef bint is_number
        self.n_texts += 1
        text = text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()
        while end < len(text):
            start, role = end, role_of(text[end])
            end += 1
            if role == SYMBOL:
                self.note(text[start:end])
            elif role == UNSPACED:
                n_words += 0.5
                self.note(text[start:end])
                if end < len(text) and role_of(text[end]) == UNSPACED:
                    self.note(text[start:end + 1])
            elif role != BREAK:
                n_words, is_number = n_words + 1, role == DIGIT
                while end < len(text) and LETTER <= role_of(text[end]) <= DIGIT:
                    is_number &= role_of(text[end]) == DIGIT
                    end += 1
                if end - start <= MOST_LETTERS:
                    self.note(text[start:end])
                    if is_number:
                        self.note(LENGTHS[end - start])
        return n_words


def is_unspaced(str letter not None):
    """Whether a character is of a script that puts no spaces between words."""
    return role_of(letter) == UNSPACED


def find_words(list texts not None, dict code_of not None, bint adds=False):
    """Return where each text starts in the codes, the codes of its distinct words, and its length.

    `code_of` numbers the words from 0. With `adds`, it gains those that it lacks.
    """
    cdef Finder finder = Finder(code_of, adds)
    starts, lengths = np.zeros(len(texts) + 1, np.int64), np.empty(len(texts))
    cdef int64_t[::1] start_of = starts
    cdef double[::1] length_of = lengths
    cdef Py_ssize_t i
    for i in range(len(texts)):
        length_of[i] = finder.read(texts[i])
        start_of[i + 1] = finder.n_codes
        PyErr_CheckSignals()
    return starts, np.asarray(finder.codes)[:finder.n_codes], np.ceil(lengths)
