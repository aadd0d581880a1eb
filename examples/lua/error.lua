-- An error leaves no lock held, whether Lua catches it or the host does.
function withdraw(amount)
  lock("balance")
  assert(add("balance", 0) >= amount, "insufficient funds")
end

function pay(amount)
  lock("ledger")
  withdraw(amount)
end

function main(thread)
  if thread == 1 then
    print(pcall(pay, 10))
    print("held:", is_locked("ledger"), is_locked("balance"))
    lock("ledger")
    advance()
    error("nobody catches this")
  elseif thread == 2 then
    await(1)
    lock("ledger")
    print("thread 2 has the ledger")
  end
end
