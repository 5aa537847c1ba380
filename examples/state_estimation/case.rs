//! Reading a MATPOWER case and a file of voltages.

use isobit::Complex32;

pub struct Bus {
    pub number: u64,
    /// What it draws, per unit, if it has no generator in service.
    pub load: Option<Complex32>,
    pub shunt: Complex32,
    /// Per unit, and degrees.
    pub voltage: [f32; 2],
}

/// A branch in service. Its ends are places in the list of buses.
pub struct Branch {
    pub ends: [usize; 2],
    pub impedance: Complex32,
    pub charging: f32,
    /// The transformer at the first end.
    pub ratio: Complex32,
}

pub struct Case {
    /// All but the isolated ones.
    pub buses: Vec<Bus>,
    pub branches: Vec<Branch>,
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

impl Case {
    pub fn parse(text: &str) -> Result<Self, String> {
        let code: Vec<&str> =
            text.lines().map(|line| line.split('%').next().unwrap_or_default()).collect();
        let code = code.join("\n").replace("...\n", " ");
        let base = table(&code, "baseMVA", 1)?.first().ok_or("mpc.baseMVA is empty")?[0];
        let (all, generators) = (table(&code, "bus", 9)?, table(&code, "gen", 8)?);
        let live: Vec<&Vec<f64>> = all.iter().filter(|bus| bus[1] != 4.0).collect();
        let per_unit = |re: f64, im: f64| Complex32::new((re / base) as f32, (im / base) as f32);
        let bus = |row: &&Vec<f64>| Bus {
            number: row[0] as u64,
            load: generators
                .iter()
                .all(|unit| unit[0] != row[0] || unit[7] <= 0.0)
                .then(|| per_unit(row[2], row[3])),
            shunt: per_unit(row[4], row[5]),
            voltage: [row[7] as f32, row[8] as f32],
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
                let ratio = Complex32::from_polar(
                    if row[8] == 0.0 { 1.0 } else { row[8] as f32 },
                    row[9].to_radians() as f32,
                );
                branches.push(Branch {
                    ends: [from, to],
                    impedance: Complex32::new(row[2] as f32, row[3] as f32),
                    charging: row[4] as f32,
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
                    given.insert(bus as u64, [size as f32, angle as f32])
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
