//! The Python literals of an `.npy` header, read in one pass.

use std::format;
use std::string::String;
use std::vec::Vec;

/// The most brackets that may be open, which bounds the recursion: structs sixteen deep.
const MAX_DEPTH: usize = 34;

pub(super) enum Literal {
    Bool(bool),
    Text(String),
    /// A whole number that can be an extent.
    Count(usize),
    List(Vec<Self>),
    Tuple(Vec<Self>),
    Dict(Vec<(Self, Self)>),
    /// `None`, bytes or another number. Only a field's title can be one.
    Other,
}

#[derive(Clone, Copy)]
pub(super) enum Fault {
    Syntax,
    TooDeep,
}

impl Literal {
    pub fn parse(text: &str) -> Result<Self, Fault> {
        let mut parser = Parser { rest: text };
        let literal = parser.literal(0)?;
        parser.rest.trim().is_empty().then_some(literal).ok_or(Fault::Syntax)
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn items(&self) -> Option<&[Self]> {
        if let Self::List(items) | Self::Tuple(items) = self { Some(items) } else { None }
    }

    pub fn counts(&self) -> Option<Vec<usize>> {
        let count = |item: &Self| if let Self::Count(count) = *item { Some(count) } else { None };
        self.items()?.iter().map(count).collect()
    }
}

/// A Python string of printable ASCII that stands for `text`.
pub(super) fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '\\' | '\'' => format!("\\{letter}"),
        ' '..='~' => letter.into(),
        ..='\u{ff}' => format!("\\x{:02x}", letter as u32),
        ..='\u{ffff}' => format!("\\u{:04x}", letter as u32),
        _ => format!("\\U{:08x}", letter as u32),
    });
    format!("'{}'", escaped.collect::<String>())
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    fn literal(&mut self, depth: usize) -> Result<Literal, Fault> {
        if self.eat('[') {
            return self.listed(']', depth, Self::literal).map(Literal::List);
        }
        if self.eat('(') {
            return self.listed(')', depth, Self::literal).map(Literal::Tuple);
        }
        if self.eat('{') {
            return self.listed('}', depth, Self::entry).map(Literal::Dict);
        }
        let in_word = |letter: char| letter.is_ascii_alphanumeric() || "+-.".contains(letter);
        let (word, rest) = self.rest.split_at(self.rest.find(|it| !in_word(it)).unwrap_or(0));
        self.rest = rest;
        // Python 2 wrote `u'name'` and `3L`.
        Ok(match word {
            "" | "u" => Literal::Text(self.string().ok_or(Fault::Syntax)?),
            "b" => self.string().map(|_| Literal::Other).ok_or(Fault::Syntax)?,
            "True" | "False" => Literal::Bool(word == "True"),
            _ => match word.strip_suffix('L').unwrap_or(word).parse() {
                Ok(count) => Literal::Count(count),
                Err(_) if word == "None" || word.parse::<f64>().is_ok() => Literal::Other,
                Err(_) => return Err(Fault::Syntax),
            },
        })
    }

    fn entry(&mut self, depth: usize) -> Result<(Literal, Literal), Fault> {
        let key = self.literal(depth)?;
        if self.eat(':') { Ok((key, self.literal(depth)?)) } else { Err(Fault::Syntax) }
    }

    /// The items up to a closing bracket.
    fn listed<T>(
        &mut self,
        close: char,
        depth: usize,
        item: fn(&mut Self, usize) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        if depth == MAX_DEPTH {
            return Err(Fault::TooDeep);
        }
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self, depth + 1)?);
            if !self.eat(',') && !self.rest.starts_with(close) {
                return Err(Fault::Syntax);
            }
        }
        Ok(items)
    }

    fn string(&mut self) -> Option<String> {
        let (quote, mut text) =
            (self.letter().filter(|it| matches!(it, '\'' | '"'))?, String::new());
        loop {
            match self.letter()? {
                '\\' => text.push(self.escape()?),
                letter if letter == quote => return Some(text),
                letter => text.push(letter),
            }
        }
    }

    /// The escapes that Python's `repr` writes.
    fn escape(&mut self) -> Option<char> {
        let digits = match self.letter()? {
            'x' => 2,
            'u' => 4,
            'U' => 8,
            'n' => return Some('\n'),
            'r' => return Some('\r'),
            't' => return Some('\t'),
            letter => return matches!(letter, '\\' | '\'' | '"').then_some(letter),
        };
        let code =
            (0..digits).try_fold(0, |code, _| Some(code << 4 | self.letter()?.to_digit(16)?));
        char::from_u32(code?)
    }

    fn letter(&mut self) -> Option<char> {
        let letter = self.rest.chars().next()?;
        self.rest = &self.rest[letter.len_utf8()..];
        Some(letter)
    }

    /// Skips white space, and then `mark` if it is next.
    fn eat(&mut self, mark: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }
}
