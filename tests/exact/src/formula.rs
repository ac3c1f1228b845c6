//! Reads the formulas of the table: numbers, names, `+ - * /`, brackets and calls.

/// An operator stands as a call of its row's name, and a name or a number as a call of nothing.
pub struct Formula {
    name: &'static str,
    arguments: Vec<Formula>,
}

impl Formula {
    /// The function of this name, applied to the first `count` of `a` and `b`.
    pub fn call(name: &'static str, count: usize) -> Self {
        let arguments = ["a", "b"][..count].iter().map(|name| Self::call(name, 0)).collect();
        Self { name, arguments }
    }

    pub fn parse(text: &'static str) -> Self {
        let mut rest = Text(text);
        let formula = rest.chain(0);
        assert!(rest.0.is_empty(), "`{text}` goes wrong at `{}`", rest.0);
        formula
    }

    /// The value at `[a, b]`, with `known` giving that of every other name.
    pub fn at<T: Copy>(&self, [a, b]: [T; 2], known: &impl Fn(&str, &[T]) -> T) -> T {
        let value = |formula: &Self| formula.at([a, b], known);
        match (self.name, &self.arguments[..]) {
            ("a", []) => a,
            ("b", []) => b,
            (name, [x]) => known(name, &[value(x)]),
            (name, [x, y]) => known(name, &[value(x), value(y)]),
            (name, more) => known(name, &more.iter().map(value).collect::<Vec<_>>()),
        }
    }
}

struct Text(&'static str);

impl Text {
    fn takes(&mut self, symbol: char) -> bool {
        self.0.trim_start().strip_prefix(symbol).map(|rest| self.0 = rest.trim_start()).is_some()
    }

    /// A sum at level 0, and a product at level 1.
    fn chain(&mut self, level: usize) -> Formula {
        let levels = [[('+', "add"), ('-', "sub")], [('*', "mul"), ('/', "div")]];
        let Some(operators) = levels.get(level) else { return self.operand() };
        let mut left = self.chain(level + 1);
        while let Some(&(_, name)) = operators.iter().find(|(symbol, _)| self.takes(*symbol)) {
            left = Formula { name, arguments: vec![left, self.chain(level + 1)] };
        }
        left
    }

    fn operand(&mut self) -> Formula {
        if self.takes('-') {
            return Formula { name: "neg", arguments: vec![self.operand()] };
        }
        let end = self.0.find(|it: char| !it.is_alphanumeric() && !"_.".contains(it));
        let (name, rest) = self.0.split_at(end.unwrap_or(self.0.len()));
        let mut arguments = vec![];
        self.0 = rest;
        if self.takes('(') {
            while arguments.is_empty() || self.takes(',') {
                arguments.push(self.chain(0));
            }
            assert!(self.takes(')'), "a bracket is missing before `{}`", self.0);
        }
        if name.is_empty() && arguments.len() == 1 {
            arguments.remove(0)
        } else {
            Formula { name, arguments }
        }
    }
}
