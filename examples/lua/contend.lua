-- Run it under `syncscope profile`, which names the functions that hold the lock.
function deposit()
  lock("balance")
  add("balance", 1)
end

function audit()
  lock("balance")
  for _ = 1, 50000 do end
end

function main(thread)
  advance()
  await(3)
  if thread == 1 then
    for _ = 1, 40 do audit() end
    lock("closed")
    advance()
    await(6)
  else
    while not is_locked("closed") do deposit() end
    advance()
  end
end
