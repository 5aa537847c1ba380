#![doc = include_str!("../docs/guide.md")]
#![doc = include_str!("../docs/ranks.md")]
