//! Reads the arguments, and finds the mistakes that the letters alone show.

use proc_macro2::{TokenStream, TokenTree};
use syn::parse::{Parse, ParseStream};
use syn::{Error, LitStr, Result, Token};

const MAX_RANK: usize = 8;

pub struct Call {
    /// The path of tenspan.
    pub root: TokenStream,
    pub notation: LitStr,
    /// The letters of each operand, and its code.
    pub operands: Vec<(String, TokenStream)>,
    pub result: String,
    pub out: Option<TokenStream>,
}

/// The tokens up to the next `,` or `=>`. A comma among generic arguments does not count.
fn expression(input: ParseStream) -> Result<TokenStream> {
    let (mut tokens, mut depth) = (TokenStream::new(), 0usize);
    while !input.is_empty() && (depth > 0 || !input.peek(Token![,]) && !input.peek(Token![=>])) {
        if input.peek(Token![::]) && input.peek3(Token![<]) && depth == 0 {
            tokens.extend([input.parse::<TokenTree>()?, input.parse()?]);
            depth += 1;
        } else if depth > 0 {
            depth = depth + usize::from(input.peek(Token![<])) - usize::from(input.peek(Token![>]));
        }
        tokens.extend([input.parse::<TokenTree>()?]);
    }
    if tokens.is_empty() { Err(input.error("einsum: expected an operand")) } else { Ok(tokens) }
}

impl Parse for Call {
    fn parse(input: ParseStream) -> Result<Self> {
        let root = TokenStream::from(input.parse::<TokenTree>()?);
        input.parse::<Token![;]>()?;
        let (notation, mut code, mut out) = (input.parse::<LitStr>()?, vec![], None);
        while !input.is_empty() && out.is_none() {
            if input.parse::<Option<Token![=>]>>()?.is_some() {
                out = Some(expression(input)?);
                input.parse::<Option<Token![,]>>()?;
            } else if input.parse::<Token![,]>().map(|_| !input.is_empty())? {
                code.push(expression(input)?);
            }
        }
        let (letters, result) = letters(&notation.value(), code.len())
            .map_err(|fault| Error::new(notation.span(), format!("einsum: {fault}")))?;
        Ok(Self { root, notation, operands: letters.into_iter().zip(code).collect(), result, out })
    }
}

/// The letters of each of `count` operands, and those of the result.
fn letters(notation: &str, count: usize) -> std::result::Result<(Vec<String>, String), String> {
    let notation = notation.replace(char::is_whitespace, "");
    let (inputs, result) = notation.split_once("->").unzip();
    let operands: Vec<_> = inputs.unwrap_or(&notation).split(',').map(str::to_owned).collect();
    let all = operands.concat();
    let once = ('A'..='z').filter(|&letter| all.matches(letter).count() == 1);
    let result = result.map_or_else(|| once.collect(), str::to_owned);

    if notation.contains("...") {
        return Err("ranks are in the type, so there is no `...`: give each axis a letter".into());
    }
    if let Some(other) = all.chars().chain(result.chars()).find(|it| !it.is_ascii_alphabetic()) {
        return Err(format!("`{other}` is not a letter from a to z or A to Z"));
    }
    if operands.len() != count {
        return Err(format!(
            "the letters are for {} operands, but there are {count}",
            operands.len()
        ));
    }
    if let Some(long) = operands.iter().chain([&result]).find(|it| it.len() > MAX_RANK) {
        return Err(format!("`{long}` has more than {MAX_RANK} axes"));
    }
    for letter in result.chars() {
        if !all.contains(letter) {
            return Err(format!("the result's letter `{letter}` is in no operand"));
        }
        if result.matches(letter).count() > 1 {
            return Err(format!("the letter `{letter}` occurs twice in the result"));
        }
    }
    Ok((operands, result))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_result_has_the_letters_that_occur_once() {
        assert_eq!(letters("kj, jB", 2), Ok((vec!["kj".into(), "jB".into()], "Bk".into())));
        assert_eq!(letters(",i->", 2), Ok((vec![String::new(), "i".into()], String::new())));
    }

    #[test]
    fn each_mistake_is_named() {
        for (notation, fault) in [
            ("...i->i", "there is no `...`"),
            ("i1", "`1` is not a letter"),
            ("i->i->i", "`-` is not a letter"),
            ("i,j", "for 2 operands, but there are 1"),
            ("abcdefghi->", "`abcdefghi` has more than 8 axes"),
            ("i->j", "letter `j` is in no operand"),
            ("i->ii", "letter `i` occurs twice"),
        ] {
            assert!(letters(notation, 1).unwrap_err().contains(fault), "{notation}");
        }
    }
}
