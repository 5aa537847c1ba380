//! Reading a MATPOWER case and a file of voltages.

use isobit::Complex;

use crate::precision::Precision;

pub struct Bus<F: Precision> {
    pub number: u64,
    /// What it draws, per unit, if it has no generator in service.
    pub load: Option<Complex<F>>,
    pub shunt: Complex<F>,
    /// Per unit, and degrees.
    pub voltage: [F; 2],
}

/// A branch in service. Its ends are places in the list of buses.
pub struct Branch<F: Precision> {
    pub ends: [usize; 2],
    pub impedance: Complex<F>,
    pub charging: F,
    /// The transformer at the first end.
    pub ratio: Complex<F>,
}

pub struct Case<F: Precision> {
    /// All but the isolated ones.
    pub buses: Vec<Bus<F>>,
    pub branches: Vec<Branch<F>>,
    pub reference: usize,
}

/// The rows of `mpc.<name>`, each with at least `cols` numbers.
fn table(code: &str, name: &str, cols: usize) -> Result<Vec<Vec<f64>>, String> {
    let key = format!("mpc.{name}");
    let assigned = code
        .match_indices(&key)
        .find_map(|(at, _)| code[at + key.len()..].trim_start().strip_prefix('='));
    let value = assigned.ok_or(format!("there is no {key}"))?.trim_start();
    let body = match value.strip_prefix('[') {
        Some(rest) => rest.split_once(']').ok_or(format!("{key} has no end"))?.0,
        None => value.split([';', '\n']).next().unwrap_or_default(),
    };
    let row = |(number, row): (usize, &str)| {
        let cells = row.split([' ', '\t', ',']).filter(|cell| !cell.is_empty());
        let parse = |cell: &str| {
            cell.parse().map_err(|_| format!("{key}, row {number}: {cell:?} is not a number"))
        };
        let cells = cells.map(parse).collect::<Result<Vec<f64>, String>>()?;
        if cells.len() < cols {
            Err(format!("{key}, row {number}: it has {} columns, and needs {cols}", cells.len()))
        } else {
            Ok(cells)
        }
    };
    (1..).zip(body.split([';', '\n']).filter(|row| !row.trim().is_empty())).map(row).collect()
}

/// A blank that stands for `...` and its line end, so that lines can still be counted.
const CONTINUATION: char = '\x0C';
/// The fields of a case that are read.
const FIELDS: [&str; 4] = [".baseMVA", ".bus", ".gen", ".branch"];

/// If `text` starts with `= VALUE` or `(SUBSCRIPT) = VALUE`: whether it builds on an older value, and
/// the text from the value on.
fn assignment(text: &str) -> Option<(bool, &str)> {
    let text = text.trim_start();
    let mut depth = 0;
    let is_past_subscript = |c: char| {
        let is_past = depth == 0 && c != '(';
        depth += i32::from(c == '(') - i32::from(c == ')');
        is_past
    };
    let subscript_end = text.find(is_past_subscript)?;
    let operator = text[subscript_end..].trim_start();
    // Octave also has `/=` and its like.
    let plain = operator.trim_start_matches(['+', '-', '*', '/']);
    let value = plain.strip_prefix('=')?;
    let is_partial = subscript_end > 0 || plain != operator;
    (!value.starts_with('=')).then_some((is_partial, value.trim_start()))
}

/// Whether a value is a table that goes on into an expression, as in `[1 2] / 1e3`.
fn is_computed(value: &str) -> bool {
    let after_table = value.strip_prefix('[').and_then(|table| table.split_once(']'));
    let rest =
        after_table.map_or("", |parts| parts.1.trim_start_matches([' ', '\t', CONTINUATION]));
    !rest.is_empty() && !rest.starts_with([';', ',', '\n'])
}

/// Fails if code changes a field that is read, as many cases do to rescale their loads.
fn must_be_plain_data(code: &str) -> Result<(), String> {
    let mut assigned = Vec::new();
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    for (at, _) in code.match_indices("mpc").filter(|found| !code[..found.0].ends_with(is_in_name))
    {
        let rest = &code[at + "mpc".len()..];
        let field = FIELDS.into_iter().find(|field| rest.starts_with(field)).unwrap_or_default();
        let Some((is_partial, value)) = assignment(&rest[field.len()..]) else { continue };
        // The function's first line names `mpc` itself, before any field has a value.
        if field.is_empty() && assigned.is_empty() {
            continue;
        }
        if field.is_empty() || is_partial || assigned.contains(&field) || is_computed(value) {
            let line = 1 + code[..at].matches(['\n', CONTINUATION]).count();
            return Err(format!(
                "line {line} changes mpc{field} with code, which is not run here: load the case \
                 in MATPOWER, and write it out with savecase"
            ));
        }
        assigned.push(field);
    }
    Ok(())
}

impl<F: Precision> Case<F> {
    pub fn parse(text: &str) -> Result<Self, String> {
        let code: Vec<&str> =
            text.lines().map(|line| line.split('%').next().unwrap_or_default()).collect();
        let code = code.join("\n");
        must_be_plain_data(&code.replace("...\n", &CONTINUATION.to_string()))?;
        let code = code.replace("...\n", " ");
        let base = table(&code, "baseMVA", 1)?.first().ok_or("mpc.baseMVA is empty")?[0];
        let (all, generators) = (table(&code, "bus", 9)?, table(&code, "gen", 8)?);
        let live: Vec<&Vec<f64>> = all.iter().filter(|bus| bus[1] != 4.0).collect();
        let per_unit =
            |re: f64, im: f64| Complex::new(F::from_f64(re / base), F::from_f64(im / base));
        let bus = |row: &&Vec<f64>| Bus {
            number: row[0] as u64,
            load: generators
                .iter()
                .all(|unit| unit[0] != row[0] || unit[7] <= 0.0)
                .then(|| per_unit(row[2], row[3])),
            shunt: per_unit(row[4], row[5]),
            voltage: [F::from_f64(row[7]), F::from_f64(row[8])],
        };
        let mut branches = Vec::new();
        for row in table(&code, "branch", 11)?.into_iter().filter(|row| row[10] > 0.0) {
            let name = format!("the branch from {} to {}", row[0], row[1]);
            if !row[..2].iter().all(|&end| all.iter().any(|bus| bus[0] == end))
                || row[2..4] == [0.0; 2]
            {
                return Err(format!("{name} needs two buses that are listed, and an impedance"));
            }
            if let [Some(from), Some(to)] =
                [row[0], row[1]].map(|end| live.iter().position(|bus| bus[0] == end))
            {
                let ratio = Complex::from_polar(
                    if row[8] == 0.0 { F::one() } else { F::from_f64(row[8]) },
                    F::from_f64(row[9].to_radians()),
                );
                branches.push(Branch {
                    ends: [from, to],
                    impedance: Complex::new(F::from_f64(row[2]), F::from_f64(row[3])),
                    charging: F::from_f64(row[4]),
                    ratio,
                });
            }
        }
        let reference = live
            .iter()
            .position(|bus| bus[1] == 3.0)
            .ok_or("there is no reference bus (type 3)")?;
        Ok(Self { buses: live.iter().map(bus).collect(), branches, reference })
    }

    /// Takes each bus's voltage from lines of `bus,vm_pu,va_deg`.
    pub fn set_voltages(&mut self, csv: &str) -> Result<(), String> {
        let mut given = std::collections::HashMap::new();
        for (number, line) in (1..)
            .zip(csv.lines())
            .filter(|line| !line.1.trim().is_empty() && !line.1.contains("bus"))
        {
            match line.split(',').map(|cell| cell.trim().parse().ok()).collect::<Vec<Option<f64>>>()
                [..]
            {
                [Some(bus), Some(size), Some(angle)] => {
                    given.insert(bus as u64, [F::from_f64(size), F::from_f64(angle)])
                }
                _ => return Err(format!("line {number} is not of the form bus,vm_pu,va_deg")),
            };
        }
        for bus in &mut self.buses {
            bus.voltage =
                *given.get(&bus.number).ok_or(format!("bus {} has no voltage", bus.number))?;
        }
        Ok(())
    }
}
