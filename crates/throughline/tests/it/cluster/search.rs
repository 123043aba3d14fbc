//! The search index, while several nodes add to it.

use super::*;

#[test]
fn every_event_is_indexed_once_whichever_node_publishes_it() {
    let nodes: [Host; 2] = cluster();
    let published = concurrently(4, |client| {
        let batch = Value::from(vec![event(json!({"subject": "o-1"})); 250]);
        let publish =
            |_| texts(&nodes[client % 2].post("/api/events", batch.clone()).is(201)["ids"]);
        Vec::from_iter((0..6).flat_map(publish))
    });
    let sql = "SELECT count(*) > 3000 FROM throughline.log
               WHERE position <= (SELECT max(last) FROM throughline.search_blocks)";
    eventually("the index", || (nodes[1].database.postgres().sql(sql) == "t").then_some(()));
    nodes[0].kill();

    let (mut found, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(query) = cursor {
        let page = nodes[1].get(&format!("/api/events?subject=o-1&limit=1000{query}")).is(200);
        found.extend(ids(items(&page["events"])));
        cursor = page.get("nextCursor").map(|cursor| format!("&cursor={}", text(cursor)));
    }
    assert!(found.is_sorted_by(|newer, older| newer > older));
    assert_same_ids(&found, &published.concat());
}
