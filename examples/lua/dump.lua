-- Thread 3 prints every stack, while thread 1 computes and thread 2 wants a lock that 1 holds.
function compute()
  lock("work")
  advance() while not is_locked("done") do end
end

function queue_up()
  advance() lock("work")
end

function main(thread)
  if thread == 1 then
    compute()
  elseif thread == 2 then
    await(1)
    queue_up()
    advance()
  else
    await(2)
    dump()
    lock("done")
    await(3)
  end
end
