"""NFC alone, in the terms of `PipelineEngine`."""


cdef class Nfc:
    def __cinit__(self):
        self.form = Form("NFC")
        self.tables = self.form.tables
