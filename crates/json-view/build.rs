//! Lays tiktoken's cl100k vocabulary out as a hash table that is used straight from the binary. Building it when the
//! program starts would take 40 ms and 30 MB.

#[path = "src/tokens/table.rs"]
mod table;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const TOKENS: u32 = 100_256;
    let (vocabulary, mut slots, mut records) = (tiktoken_rs::cl100k_base()?, vec![0_u32; table::SLOTS], vec![0_u8]);
    for rank in 0..TOKENS {
        let token = vocabulary.decode_bytes(&[rank])?;
        let free = table::probes(&token).find(|slot| slots.get(*slot) == Some(&0));
        *free.and_then(|slot| slots.get_mut(slot)).ok_or("the table is full")? = u32::try_from(records.len())?;
        records.extend([u8::try_from(token.len())?].into_iter().chain(token));
    }
    let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").ok_or("no OUT_DIR")?);
    std::fs::write(out.join("slots"), slots.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>())?;
    std::fs::write(out.join("records"), records)?;
    println!("cargo::rerun-if-changed=src/tokens/table.rs");
    Ok(())
}
