//! The `tracing` feature. It has a process to itself, since `tracing` caches who is listening.

use std::sync::mpsc::{Sender, channel};

use isobit::{Device, Result};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

/// Sends the description of each new span.
struct Listener(Sender<&'static Metadata<'static>>);

impl Subscriber for Listener {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }
    fn new_span(&self, span: &Attributes<'_>) -> Id {
        self.0.send(span.metadata()).unwrap();
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn a_primitive_has_a_span() -> Result<()> {
    let array = Device::cpu().array(&[1.0f32, 2.0])?;
    let (sender, spans) = channel();
    let total = tracing::subscriber::with_default(Listener(sender), || array.sum())?;
    assert_eq!(total.item()?, 3.0);
    let span = spans.try_iter().find(|span| span.name() == "isobit").unwrap();
    for field in ["primitive", "len", "device"] {
        assert!(span.fields().field(field).is_some(), "no field {field}");
    }
    Ok(())
}
