//! `isobit devices`.

use isobit::{Device, DeviceKind, Error};
use serde_json::{Value, json};

use crate::report::{Result, table};

fn describe(device: isobit::Result<Device>) -> Result<Value> {
    Ok(match device {
        Ok(device) => {
            let info = device.info();
            let kind = match info.kind {
                DeviceKind::Cpu => "cpu",
                DeviceKind::Software => "software",
                _ => "gpu",
            };
            json!({
                "device": info.id, "available": true, "kind": kind, "name": info.name, "detail": info.detail,
                "max_array_bytes": info.max_array_bytes,
            })
        }
        Err(Error::Unavailable { device, reason } | Error::DeviceFailed { device, reason }) => {
            json!({ "device": device, "available": false, "reason": reason })
        }
        Err(error) => return Err(error.into()),
    })
}

pub fn run(json: bool) -> Result<()> {
    let devices = Device::all().into_iter().map(describe).collect::<Result<Vec<Value>>>()?;
    if json {
        say!("{:#}", Value::from(devices));
        return Ok(());
    }
    let row = |device: &Value| {
        let text = |key: &str| device[key].as_str().unwrap_or_default().to_owned();
        match device["available"].as_bool() {
            Some(true) => {
                vec![text("device"), text("kind"), format!("{}: {}", text("name"), text("detail"))]
            }
            _ => vec![text("device"), "unavailable".into(), text("reason")],
        }
    };
    table(&devices.iter().map(row).collect::<Vec<_>>())
}
