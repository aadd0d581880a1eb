-- It hangs. Run it under `syncscope check`.
function transfer(from, to)
  lock(from)
  advance()
  await(2)
  lock(to)
end

function pay_rent() transfer("alice", "bob") end
function refund() transfer("bob", "alice") end

function main(thread)
  if thread == 1 then pay_rent() end
  if thread == 2 then refund() end
end
