//! Prints why an execution failed. Give it n8n's reply to `GET /api/v1/executions/ID?includeData=true`:
//!
//! ```text
//! cargo run -p exec-format --example root_cause < execution.json
//! ```

use exec_format::{Case, Execution};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let case = Case::new(Execution::parse(std::io::read_to_string(std::io::stdin())?)?);
    let Some(cause) = case.root_cause() else {
        println!("It did not fail; its status is {}.", case.execution().meta().status);
        return Ok(());
    };
    let failed = cause.failed;
    println!("{} failed: {}", failed.node_name.as_deref().unwrap_or("The workflow"), failed.error.headline);
    if matches!(failed.error.http_status, Some(429 | 500..)) {
        println!("The service was busy or down, so a retry may work.");
    }
    if let Some(item) = failed.item {
        println!("Input item {}: {}", item.index, item.data.json());
    }
    Ok(())
}
