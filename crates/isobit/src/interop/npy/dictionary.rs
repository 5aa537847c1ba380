//! The text of a header, which is a flat Python dictionary.

/// The three entries that a header must have.
pub struct Dictionary<'a> {
    pub descr: &'a str,
    pub fortran_order: bool,
    pub shape: Vec<usize>,
}

/// The text that is left to parse.
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    /// Passes `token` if it comes next.
    fn skip(&mut self, token: &str) -> bool {
        let rest = self.0.trim_start().strip_prefix(token);
        self.0 = rest.unwrap_or(self.0);
        rest.is_some()
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.skip(token).then_some(())
    }

    fn string(&mut self) -> Option<&'a str> {
        // Python 2 marks Unicode strings.
        self.skip("u");
        let quote = ["'", "\""].into_iter().find(|quote| self.skip(quote))?;
        let (text, rest) = self.0.split_once(quote)?;
        self.0 = rest;
        Some(text)
    }

    /// A number, or a name such as `True`.
    fn word(&mut self) -> &'a str {
        let text = self.0.trim_start();
        let end = text.find(|c: char| c.is_whitespace() || ",)]}".contains(c));
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        self.0 = rest;
        word
    }

    /// Calls `item` for each item of a list with commas, up to and including `close`.
    fn items(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        while !self.skip(close) {
            item(self)?;
            if !self.skip(",") {
                return self.expect(close);
            }
        }
        Some(())
    }

    fn shape(&mut self) -> Option<Vec<usize>> {
        let (_, close) = [("(", ")"), ("[", "]")].into_iter().find(|pair| self.skip(pair.0))?;
        let mut shape = Vec::new();
        self.items(close, |parser| {
            // Python 2 marks long integers.
            shape.push(parser.word().trim_end_matches(['L', 'l']).parse().ok()?);
            Some(())
        })?;
        Some(shape)
    }

    fn boolean(&mut self) -> Option<bool> {
        match self.word() {
            "True" => Some(true),
            "False" => Some(false),
            _ => None,
        }
    }
}

impl<'a> Dictionary<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let (mut descr, mut fortran_order, mut shape) = (None, None, None);
        let mut has_records = false;
        let mut entry = |parser: &mut Parser<'a>| {
            let key = parser.string()?;
            parser.expect(":")?;
            match key {
                "descr" => {
                    has_records = parser.skip("[") || parser.skip("(");
                    descr = Some(parser.string().filter(|_| !has_records)?);
                }
                "fortran_order" => fortran_order = Some(parser.boolean()?),
                "shape" => shape = Some(parser.shape()?),
                _ => _ = parser.string().unwrap_or_else(|| parser.word()),
            }
            Some(())
        };
        let mut parser = Parser(text);
        let parsed = parser.expect("{").and_then(|()| parser.items("}", &mut entry));
        if has_records {
            return Err("it holds records, and only plain numbers can be read".into());
        }
        if parsed.is_none() || !parser.0.trim().is_empty() {
            let rest: String = parser.0.trim().chars().take(20).collect();
            return Err(format!("its header is damaged before {rest:?}"));
        }
        let lacks = |key: &str| format!("its header is damaged: it has no {key}");
        Ok(Self {
            descr: descr.ok_or_else(|| lacks("descr"))?,
            fortran_order: fortran_order.ok_or_else(|| lacks("fortran_order"))?,
            shape: shape.ok_or_else(|| lacks("shape"))?,
        })
    }
}
