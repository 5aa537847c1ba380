//! The `tracing` feature.
#![cfg(feature = "tracing")]

use std::sync::mpsc::{Sender, channel};

use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

struct Spans(Sender<String>);

impl Subscriber for Spans {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }
    fn new_span(&self, span: &Attributes<'_>) -> Id {
        self.0.send(span.values().to_string()).unwrap();
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn each_primitive_has_a_span_and_a_fused_sum_is_one() {
    let (a, (sender, spans)) =
        (isobit::Device::cpu().array(&[1.0f32, 2.0, 3.0]).unwrap(), channel());
    let total = tracing::subscriber::with_default(Spans(sender), || {
        isobit::fuse(&a, |a| a * a)?.sum()?.item()
    });
    assert_eq!(total, Ok(14.0));
    let spans: Vec<String> = spans.try_iter().collect();
    assert!(
        matches!(&spans[..], [sum, read] if sum.contains("reduce") && sum.contains("len: 3") && read.contains("download")),
        "{spans:?}"
    );
}
