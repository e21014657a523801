//! Steps through JSON text by its brackets and quotes alone.

use std::borrow::Cow;
use std::ops::Range;

use crate::strings::string_end;
use crate::{Kind, Raw};

/// Walks JSON text from front to back, so that a nested document is indexed in one pass.
///
/// On text that is not JSON it still ends, and finds nothing of use.
#[derive(Debug, Clone)]
pub struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    /// A cursor before the value that `text` holds.
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// The type of the next value.
    pub fn kind(&mut self) -> Kind {
        match self.peek() {
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::Array,
            Some(b'"') => Kind::String,
            Some(b't' | b'f') => Kind::Boolean,
            Some(b'n') | None => Kind::Null,
            Some(_) => Kind::Number,
        }
    }

    /// Calls `each` before every value of the next object, and gives the object's place. A value that `each` does not
    /// read is stepped over, as is anything that is not an object.
    pub fn object(&mut self, mut each: impl FnMut(Cow<'a, str>, &mut Self)) -> Range<usize> {
        self.container(b'{', |cursor| {
            let key = cursor.key();
            cursor.read_or_skip(|cursor| each(key, cursor));
        })
    }

    /// Like [`Cursor::object`], for the elements of an array.
    pub fn array(&mut self, mut each: impl FnMut(&mut Self)) -> Range<usize> {
        self.container(b'[', |cursor| cursor.read_or_skip(&mut each))
    }

    /// Reads the next value.
    pub fn value(&mut self) -> Raw<'a> {
        Raw::at(self.text, self.skip())
    }

    /// Steps over the next value and gives its place.
    pub fn skip(&mut self) -> Range<usize> {
        let first = self.peek();
        let (bytes, start) = (self.text.as_bytes(), self.at);
        self.at = match first {
            Some(b'"') => string_end(bytes, start + 1),
            Some(b'{' | b'[') => container_end(bytes, start + 1),
            _ => {
                let rest = bytes.get(start + 1..).unwrap_or_default();
                start + 1 + rest.iter().take_while(|byte| !matches!(byte, b',' | b']' | b'}' | ..=b' ')).count()
            }
        };
        start..self.at
    }

    fn container(&mut self, open: u8, mut member: impl FnMut(&mut Self)) -> Range<usize> {
        if !self.enter(open) {
            return self.skip();
        }
        let start = self.at - 1;
        while self.has_next() {
            member(self);
        }
        start..self.at
    }

    fn read_or_skip(&mut self, read: impl FnOnce(&mut Self)) {
        self.peek();
        let before = self.at;
        read(self);
        if self.at == before {
            self.skip();
        }
    }

    fn peek(&mut self) -> Option<u8> {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(..=b' ') => self.at += 1,
                other => return other.copied(),
            }
        }
    }

    pub(crate) fn enter(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    pub(crate) fn has_next(&mut self) -> bool {
        self.enter(b',');
        self.peek().is_some() && !self.enter(b'}') && !self.enter(b']')
    }

    pub(crate) fn key(&mut self) -> Cow<'a, str> {
        let key = self.value().text().unwrap_or_default();
        self.enter(b':');
        key
    }
}

fn container_end(bytes: &[u8], mut at: usize) -> usize {
    let mut depth = 1_usize;
    while let Some(byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'"' => at = string_end(bytes, at),
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => break,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
    }
    at
}
